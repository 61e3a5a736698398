"""Audits of scratch projects, made in this process."""

from support.projects import GATEWAY, Scratch

from paylint.audit.building import build_audit

# A view that leaves a lost reply unknown, with the gateway of `SHOP`.
CAREFUL_VIEW = """\
import requests
from flask import Flask

from shop.gateway import charge
from shop.models import Payment

app = Flask(__name__)


@app.post("/pay")
def pay():
    payment = Payment.objects.create(amount=5, status="processing")
    try:
        charge(payment)
    except requests.ConnectTimeout:
        payment.status = "failed"
        payment.save()
        return {"message": "Nothing was sent."}
    except requests.RequestException:
        payment.status = "unknown"
        payment.save()
        return {"message": "We are confirming your payment."}, 202
    return {"message": "Thank you."}


def unsettled():
    return Payment.objects.filter(status="unknown")
"""
MODELS = """\
from django.db import models


class Payment(models.Model):
    status = models.CharField()
"""
CAREFUL_SHOP = {
    "shop/__init__.py": "",
    "shop/gateway.py": GATEWAY.replace("    return reply", "    reply.raise_for_status()\n    return reply"),
    "shop/models.py": MODELS,
    "shop/views.py": CAREFUL_VIEW,
}


def nginx(seconds, more=""):
    return {
        "nginx.conf": f"""\
            server {{
                listen 80;
                location / {{
                    proxy_pass http://127.0.0.1:8000;
                    proxy_read_timeout {seconds};{more}
                }}
            }}
            """,
        "Procfile": "web: gunicorn --bind 127.0.0.1:8000 --timeout 100 shop.views:app\n",
    }


def audit_of(tmp_path, monkeypatch, files, **options):
    scratch = Scratch.within(tmp_path, files)
    monkeypatch.chdir(scratch.root)
    return build_audit(scratch.root, lambda done, total: None, **options)[0]
