wsgi_app = "shop.app:app"
bind = "127.0.0.1:8000"
workers = 2
timeout = 45
