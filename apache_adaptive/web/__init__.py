"""The WSGI application, its templates and its static files."""
