from ninja import Router

from runs.iterations.api import audits, calibrations, iterations, reports, sharing

router = Router(tags=["Iterations"])
for module in (iterations, calibrations, reports, sharing, audits):
    router.add_router("", module.router)
