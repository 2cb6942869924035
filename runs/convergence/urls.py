from django.urls import path

from runs.convergence.views import listing

urlpatterns = [
    path("projects/<name>/convergences", listing.list_convergences, name="convergences"),
]
