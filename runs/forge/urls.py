from django.urls import path

from runs.forge import views

urlpatterns = [
    path("projects/<name>/github", views.edit_github, name="github"),
    path("projects/<name>/github/off", views.turn_off, name="github-off"),
]
