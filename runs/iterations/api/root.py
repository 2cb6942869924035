from ninja import Router

from runs.iterations.api import audits, iterations, reports, sharing

router = Router(tags=["Iterations"])
for module in (iterations, reports, sharing, audits):
    router.add_router("", module.router)
