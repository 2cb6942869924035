from django.urls import path
from django.views.generic import View

urlpatterns = [
    path("", View.as_view(), name="projects"),
    path("login", View.as_view(), name="login"),
    path("login/<secret>", View.as_view(), name="login-link"),
    path("projects/<project>", View.as_view(), name="project"),
    path("runs/<run>", View.as_view(), name="run"),
    path("requests/<request>", View.as_view(), name="request"),
]
