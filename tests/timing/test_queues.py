"""Where each task queue's limits are set, and which of them apply to a job."""

import pytest
from support.projects import Scratch

from paylint.checking.running import run_rules
from paylint.loading import load_project

BODY = "    stripe.Refund.create(charge='ch')\n"
CELERY = "from celery import Celery\napp = Celery()\n"
DEPLOYMENT = """\
containers:
  - command: ["celery"]
    args:
      - worker
      - -Q
      - money
      - --time-limit
      - "20"
  - command: [sleep, --time-limit=1]
"""


def places(tmp_path, before, after="", files=None, keyword="def"):
    source = f"import stripe\n{before}\n{keyword} pay():\n{BODY}{after}\n"
    project = load_project(Scratch.within(tmp_path, {"shop/tasks.py": source, **(files or {})}).root)
    return [f"{each.place.path}:{each.place.line}" for each in run_rules(project, ["PAY703"])]


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("Procfile", "web: gunicorn app\nworker: celery -A shop.tasks worker -Q a,money --time-limit=20", 2),
        ("Procfile", "a: celery worker -Q mail --time-limit=20\nb: celery worker -Q money", None),
        ("Procfile", "a: celery worker -Q money --time-limit=20 --pool solo", None),
        ("run.sh", "exec celery -A shop worker \\\n  --queues=money \\\n  --soft-time-limit ${LIMIT:-20}", 3),
        ("k8s/worker.yaml", DEPLOYMENT, 7),
        ("compose.dev.yaml", "command: celery worker -Q money --time-limit=20", None),
        ("shop/settings.py", "CELERY_TASK_TIME_LIMIT = 2 * 60", 1),
        ("shop/settings/dev.py", "CELERY_TASK_TIME_LIMIT = 60", None),
        ("celeryconfig.py", "broker_transport_options = {'visibility_timeout': 30}", None),
        ("other/app.py", CELERY + "app.conf.update(task_time_limit=5)", None),
    ],
)
def test_celery_limits_outside_the_task(tmp_path, path, text, line):
    found = places(tmp_path, CELERY + "@app.task(queue='money')", files={path: text})
    assert found == ([f"{path}:{line}"] if line else [])


def test_a_routed_task_and_a_flag_that_overrides_the_setting(tmp_path):
    before = CELERY + "app.conf.update(task_time_limit=5, task_routes={'shop.tasks.*': {'queue': 'money'}})\n@app.task"
    procfile = "a: celery worker --time-limit=9\nb: celery worker -Q money --time-limit=900"
    assert places(tmp_path, before, files={"Procfile": procfile}) == []


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (CELERY + "class Short(app.Task):\n    time_limit = 9\n@app.task(base=Short)", "", 5),
        (CELERY + "@app.task", "def start():\n    pay.apply_async(time_limit=9)", 8),
        ("import rq", "def start(queue):\n    queue.enqueue(pay)", 6),
        ("import rq", "def start(queue):\n    queue.enqueue(pay, job_timeout='10m')", None),
        ("import rq", "queue = rq.Queue(default_timeout=900)\nqueue.enqueue(pay)", None),
        ("from django_rq import job\n@job('default', timeout=60)", "", 3),
        ("from huey import RedisHuey\nhuey = RedisHuey()\n@huey.task(timeout=60)", "", 4),
    ],
)
def test_limits_in_the_code(tmp_path, before, after, line):
    assert places(tmp_path, before, after) == ([f"shop/tasks.py:{line}"] if line else [])


def test_arq(tmp_path):
    worker = "class WorkerSettings:\n    functions = [pay]\n    job_timeout = 60"
    assert places(tmp_path, "import arq", worker, keyword="async def") == ["shop/tasks.py:7"]


def test_an_sqs_consumer(tmp_path):
    consumer = "def consume(queue):\n    for message in queue.receive_messages(VisibilityTimeout=30):\n        pay()"
    assert places(tmp_path, "", consumer) == ["shop/tasks.py:6"]
