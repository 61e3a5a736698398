"""The URLs at which each framework serves a view that moves money."""

import pytest
from support.projects import Scratch

from paylint.loading import load_project
from paylint.timing.url_patterns import from_regex

REFUND = "stripe.Refund.create(charge='ch')"
VIEW = f"import stripe\ndef pay(request):\n    {REFUND}\n"


def routes(tmp_path, files):
    return load_project(Scratch.within(tmp_path, {"shop/__init__.py": "", **files}).root).payment_routes


def paths(tmp_path, files):
    return [route.path for route in routes(tmp_path, files)]


def test_django_includes_and_languages(tmp_path):
    files = {
        "shop/views.py": VIEW,
        "shop/other.py": "def pay(request): ...",
        "shop/urls.py": """
            from . import other, views
            inner = [path("<int:pk>/pay/", csrf_exempt(views.pay)), path("other/", other.pay)]
            urlpatterns = [re_path(r"^orders/", include(inner))]
        """,
        "main/urls.py": """
            urlpatterns = [path("api/", include(("shop.urls", "shop")))]
            urlpatterns += i18n_patterns(path("shop/", include("shop.urls")))
        """,
        "main/settings.py": "ROOT_URLCONF = 'main.urls'",
    }
    assert paths(tmp_path, files) == ["/api/orders/{pk}/pay/", "/{language}/shop/orders/{pk}/pay/"]


def test_urls_that_the_root_does_not_include_are_not_known(tmp_path):
    files = {
        "shop/views.py": VIEW,
        "shop/urls.py": "from .views import pay\nurlpatterns = [path('pay/', pay)]",
        "main/urls.py": "urlpatterns = []",
        "main/settings.py": "ROOT_URLCONF = 'main.urls'",
    }
    assert paths(tmp_path, files) == [None]


def test_a_list_wrapped_under_its_own_name(tmp_path):
    urls = """
        from .views import pay as start
        urlpatterns = [path("pay/", start)]
        urlpatterns = [path("v1/", include(urlpatterns))]
    """
    assert paths(tmp_path, {"shop/views.py": VIEW, "shop/urls.py": urls}) == ["/v1/pay/"]


def test_an_inherited_method_and_a_viewset(tmp_path):
    files = {
        "shop/views.py": f"""
            import stripe
            class Paying:
                def post(self, request):
                    {REFUND}
            class Checkout(Paying, View): ...
            class Orders(ViewSet):
                def create(self, request):
                    {REFUND}
                @action(detail=True, url_path="pay-back")
                def refund(self, request, pk):
                    {REFUND}
        """,
        "shop/urls.py": """
            from shop.views import Checkout, Orders
            router = DefaultRouter()
            router.register("orders", Orders)
            urlpatterns = [path("checkout/", Checkout.as_view()), path("api/", include(router.urls))]
        """,
    }
    assert paths(tmp_path, files) == ["/api/orders/", "/api/orders/{pk}/pay-back/", "/checkout/"]


@pytest.mark.parametrize(("registration", "prefix"), [("", "/own"), (", url_prefix='/given'", "/given")])
def test_flask_blueprints(tmp_path, registration, prefix):
    files = {
        "shop/pay.py": f"""
            import stripe
            bp = Blueprint("pay", __name__, url_prefix="/own")
            @bp.post("/pay/<int:order>")
            def pay(order):
                {REFUND}
            class Refunds(MethodView):
                def post(self):
                    {REFUND}
            bp.add_url_rule("/refunds", view_func=Refunds.as_view("refunds"))
        """,
        "shop/app.py": f"""
            def create_app():
                from .pay import bp as pay_bp
                app = Flask(__name__)
                app.register_blueprint(pay_bp{registration})
                return app
        """,
    }
    assert paths(tmp_path, files) == [f"{prefix}/pay/{{order}}", f"{prefix}/refunds"]


@pytest.mark.parametrize(
    ("call", "blocks"), [(REFUND, True), ("await asyncio.to_thread(stripe.Refund.create, charge='ch')", False)]
)
def test_fastapi_routers_and_mounts(tmp_path, call, blocks):
    files = {
        "shop/routes/__init__.py": "from .pay import router as pay_router",
        "shop/routes/pay.py": f"""
            import asyncio, stripe
            router = APIRouter(prefix="/payments")
            @router.post("")
            async def pay():
                {call}
        """,
        "shop/main.py": """
            from shop.routes import pay_router
            VERSION = "/v1"
            api = FastAPI()
            site = FastAPI()
            for each in (pay_router,):
                api.include_router(each, prefix=VERSION)
            site.mount("/api", api)
        """,
    }
    [route] = routes(tmp_path, files)
    assert (route.path, route.blocks_event_loop) == ("/api/v1/payments", blocks)


def test_a_task_is_no_route(tmp_path):
    assert paths(tmp_path, {"shop/tasks.py": f"import stripe\n@shared_task\ndef pay():\n    {REFUND}\n"}) == []


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        (r"^orders/(?P<code>[^/]+)/pay/?$", "orders/{code}/pay/"),
        (r"^(?P<id>(a|b)\d+)/pay\.json(?:/x)?$", "{id}/pay.json"),
        (r"^pay/(\d+)/$", "pay/{part}/"),
    ],
)
def test_regular_expressions(pattern, path):
    assert from_regex(pattern) == path
