from apache_adaptive.web.wsgi import application  # noqa: F401
