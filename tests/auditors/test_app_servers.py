import pytest
from support.chains import limits, only_chain, refusals


def started(command, **files):
    return {"Procfile": f"web: {command}", **{name.replace("_", "."): text for name, text in files.items()}}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("gunicorn shop:app", 30),
        ("gunicorn -t 50 shop:app", 50),
        ("gunicorn --timeout=50 shop:app -t70", 70),
        ("gunicorn shop:app --timeout 0", "none"),
        ("gunicorn --preload shop:app --graceful-timeout 5 --keep-alive 2", 30),
        *[
            (f"gunicorn -k {k} shop:app", "none")
            for k in ("gthread", "gevent", "asgi", "uvicorn.workers.UvicornWorker")
        ],
        ("gunicorn -k sync --threads 2 shop:app", "none"),
        ("gunicorn --threads 1 shop:app", 30),
        ("gunicorn --threads $N shop:app", "unknown"),
        ("gunicorn -k shop.Worker shop:app", "unknown"),
        ("gunicorn $FLAGS shop:app", "unknown"),
        ("gunicorn $APP", 30),
        ("gunicorn -c /etc/elsewhere.py shop:app", "unknown"),
        ("gunicorn shop:app -t $WAIT", "unknown"),
        ("gunicorn shop:app -t ${WAIT:-60}", 60),
        ("GUNICORN_TIMEOUT=5 gunicorn shop:app", 30),
        ("GUNICORN_CMD_ARGS='-t 5' gunicorn shop:app", 5),
        ("env GUNICORN_CMD_ARGS='-t 5' gunicorn shop:app -t 6", 6),
        ("uvicorn shop:app --timeout-keep-alive 1 --timeout-graceful-shutdown 1", "none"),
        ("hypercorn shop:app", "none"),
        ("waitress-serve --channel-timeout=1 shop:app", "none"),
        ("daphne shop:app --application-close-timeout 1", "none"),
        ("daphne -t 12 shop:app", 12),
        ("uwsgi --socket :1 --module shop --socket-timeout 1", "none"),
        ("uwsgi --socket :1 --harakiri 2m", 2),
        ("uwsgi --http-socket :1 --http-timeout 1 --harakiri 0", "none"),
        ("UWSGI_HARAKIRI=5 uwsgi --socket :1", 5),
        ("UWSGI_HARAKIRI=5 uwsgi --socket :1 --harakiri 6", 6),
    ],
)
def test_command_lines(command, expected):
    assert limits(started(command)) == [[expected]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("timeout = 2 * 45", 90),
        ("TIMEOUT = 5", 30),
        ("import os\ntimeout = int(os.getenv('WAIT', '70'))", 70),
        ("import os\nwait = os.environ.get('WAIT') or 80\ntimeout = int(wait)", 80),
        ("import os\ntimeout = os.environ['WAIT']", "unknown"),
        ("timeout = 5\nif slow():\n    timeout = 50", "unknown"),
        ("timeout = 5\ntimeout += 5", "unknown"),
        ("from base import *", "unknown"),
        ("def hook():\n    timeout = 1", 30),
        ("timeout = 5\nworker_class = 'gevent'", "none"),
        ("timeout = 5\nthreads = 4", "none"),
    ],
)
def test_gunicorn_config_file(text, expected):
    assert limits(started("gunicorn shop:app", gunicorn_conf_py=text)) == [[expected]]


def test_gunicorn_precedence_is_setting_by_setting():
    file = {"gunicorn.conf.py": "timeout = 1\nthreads = 4"}
    assert limits(started("gunicorn shop:app -t 9") | file) == [["none"]]
    assert limits(started("GUNICORN_CMD_ARGS='-t 8' gunicorn shop:app --threads 1") | file) == [[8]]


def test_gunicorn_loads_one_file_only():
    assert limits(started("gunicorn -c own.py shop:app", own_py="workers = 2", gunicorn_conf_py="timeout = 1")) == [
        [30]
    ]
    assert limits(started("gunicorn shop:app") | {"gunicorn_config.py": "timeout = 1"}) == [[30]]
    assert limits(started("gunicorn --chdir src shop:app") | {"src/gunicorn.conf.py": "timeout = 1"}) == [[30]]


def test_a_gunicorn_file_that_nothing_starts_stands_alone():
    assert limits({"gunicorn.conf.py": "timeout = 11"}) == [[11]]


def test_a_broken_gunicorn_file_is_reported():
    assert "not valid Python" in refusals(started("gunicorn a:b", gunicorn_conf_py="timeout = ("))["gunicorn.conf.py"]


@pytest.mark.parametrize(
    ("command", "ini", "expected"),
    [
        ("uwsgi app.ini", "[uwsgi]\nhttp = :1\nharakiri = 90", [60, 90]),
        ("uwsgi app.ini", "[uwsgi]\nhttp = :1\nhttp-timeout = 0", ["unknown", "none"]),
        ("uwsgi --harakiri 1 --ini app.ini", "[uwsgi]\nharakiri = 2\nharakiri = 3", [3]),
        ("uwsgi --ini app.ini --harakiri 1", "[uwsgi]\nharakiri = 2", [1]),
        ("uwsgi --ini app.ini", "[uwsgi]\nharakiri = 2\n[other]\nharakiri = 3", [2]),
        ("uwsgi --ini app.ini:other", "[uwsgi]\nharakiri = 2\n[other]\nharakiri = 3", [3]),
        ("uwsgi app.ini", "[uwsgi]\nini = :base\n[base]\nwait = 7\nharakiri = %(wait)", [7]),
        ("uwsgi app.ini", "[uwsgi]\nharakiri = 2\nif-env = W\nharakiri = %(_)\nendif =", [2]),
        ("W=4 uwsgi app.ini", "[uwsgi]\nharakiri = 2\nif-env = W\nharakiri = %(_)\nendif =", [4]),
        ("uwsgi app.ini", "[uwsgi]\nharakiri = 2\nini = /etc/unseen.ini", ["unknown"]),
    ],
)
def test_uwsgi_files(command, ini, expected):
    assert limits(started(command, app_ini=ini)) == [expected]


def test_uwsgi_yaml():
    assert limits(started("uwsgi --yaml app.yaml", app_yaml="uwsgi:\n  harakiri: 6")) == [[6]]


def test_a_uwsgi_file_that_includes_itself_is_refused():
    assert "includes itself" in refusals({"a.ini": "[uwsgi]\nini = a.ini"})["a.ini"]


def test_reloading_marks_development():
    assert only_chain(started("uvicorn shop:app --reload")).stage == "development"
