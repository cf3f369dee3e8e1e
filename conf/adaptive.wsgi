from apache_adaptive.web.wsgi import application

# The name that WSGIHandlerScript calls.
handle_request = application
