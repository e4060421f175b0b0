"""Everything that is done for one member. Each has its own queue and time limits, so a sick one slows no other."""

from karmada_py.member.apply.applier import Applier
from karmada_py.member.capacity.reporter import CapacityReporter
from karmada_py.member.health.monitor import HealthMonitor
from karmada_py.member.link import Link
from karmada_py.runtime.process import run_together


async def run_member(link: Link) -> None:
    applier, reporter = Applier(link), CapacityReporter(link)

    def recovered() -> None:
        applier.resume()
        reporter.resume()

    monitor = HealthMonitor(link, summaries=reporter.summaries, on_recovery=recovered)
    await run_together(applier.run(), reporter.run(), monitor.run())
