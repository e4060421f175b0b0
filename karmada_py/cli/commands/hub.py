"""`hub`: runs the controllers."""

import contextlib
from typing import Annotated

import typer

from karmada_py.cli import options
from karmada_py.errors import InputError
from karmada_py.hub.settings import ROLES, HubSettings
from karmada_py.member.settings import MemberSettings

commands = typer.Typer()

_DEFAULTS = HubSettings()


@commands.command()
def hub(
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
    listen: options.ListenOption = "127.0.0.1:8080",
    tls_dir: options.TlsDirOption = None,
    relay_listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Serve the relay, at an address that the API server reaches."),
    ] = None,
    profile: options.ProfileOption = "default",
    controllers: Annotated[str, typer.Option(metavar="LIST", help="The roles to run.")] = ",".join(ROLES),
    leader_elect: options.LeaderElectOption = True,
    lease_seconds: Annotated[
        float, options.seconds("How long a silent leader keeps its role.", 1)
    ] = _DEFAULTS.lease_seconds,
    probe_seconds: options.ProbeOption = MemberSettings.probe_seconds,
    failure_threshold_seconds: options.FailureThresholdOption = MemberSettings.failure_threshold_seconds,
    success_threshold_seconds: options.SuccessThresholdOption = MemberSettings.success_threshold_seconds,
    agent_grace_seconds: Annotated[
        float, options.seconds("How long a Pull agent may be silent before its member is unready.", 1)
    ] = _DEFAULTS.agent_grace_seconds,
    stuck_after_seconds: Annotated[
        float, options.seconds("How long replicas stay unschedulable before they are moved.")
    ] = _DEFAULTS.stuck_after_seconds,
    evictions_per_second: Annotated[
        float, typer.Option(min=0.001, metavar="RATE", help="How fast workloads leave tainted or dead clusters.")
    ] = _DEFAULTS.evictions_per_second,
    unhealthy_fleet_fraction: Annotated[
        float, typer.Option(min=0, max=1, metavar="SHARE", help="Failover pauses while more of the fleet is unready.")
    ] = _DEFAULTS.unhealthy_fleet_fraction,
    log_format: options.LogFormatOption = options.LogFormat.TEXT,
    log_level: options.LogLevelOption = options.LogLevel.INFO,
) -> None:
    """Run the hub's controllers and serve the dashboard."""
    from aiohttp import web

    from karmada_py.dashboard.server import Dashboard
    from karmada_py.hub.install import require_installed
    from karmada_py.hub.process import Hub, Shard
    from karmada_py.kube import connect
    from karmada_py.placement.profile import load_profile
    from karmada_py.placement.scheduler.algorithm import Scheduler
    from karmada_py.runtime.logs import configure_logs
    from karmada_py.runtime.process import run_service, run_together
    from karmada_py.runtime.server import Address, add_probes, folder_tls, serving

    settings = HubSettings(
        roles=_parse_roles(controllers),
        leader_elect=leader_elect,
        lease_seconds=lease_seconds,
        relay_listen=_checked_relay(relay_listen) if relay_listen else None,
        member=MemberSettings(
            probe_seconds=probe_seconds,
            failure_threshold_seconds=failure_threshold_seconds,
            success_threshold_seconds=success_threshold_seconds,
        ),
        agent_grace_seconds=agent_grace_seconds,
        stuck_after_seconds=stuck_after_seconds,
        evictions_per_second=evictions_per_second,
        unhealthy_fleet_fraction=unhealthy_fleet_fraction,
    )
    address, scheduler = Address.parse(listen), Scheduler(load_profile(profile))
    configure_logs(log_format, log_level)

    async def main() -> None:
        async with connect(kubeconfig, context, target="the hub") as client:
            await require_installed(client)
            if settings.roles == ("members",):
                shard = Shard(client, settings)
                async with serving(
                    add_probes(web.Application(), ready=shard.is_ready), address, tls=folder_tls(tls_dir)
                ):
                    await shard.run()
                return
            process = Hub(client, scheduler, settings)
            dashboard = Dashboard(client, process, scheduler)
            app = add_probes(dashboard.application(loopback=address.is_loopback), ready=lambda: process.state.synced)
            async with serving(app, address, tls=folder_tls(tls_dir)):
                await run_together(process.run(), dashboard.run())

    run_service(main())


def _parse_roles(text: str) -> tuple[str, ...]:
    """As in Kubernetes, `*` is every role and `-name` leaves one out."""
    words = [word.strip() for word in text.split(",") if word.strip()]
    if unknown := [word for word in words if word != "*" and word.removeprefix("-") not in ROLES]:
        raise InputError(f"--controllers: {unknown[0]!r} is not one of {', '.join(ROLES)}")
    return tuple(role for role in ROLES if (role in words or "*" in words) and f"-{role}" not in words)


def _checked_relay(text: str) -> str:
    from karmada_py.runtime.server import Address

    with contextlib.suppress(InputError):
        if Address.parse(text).host not in ("0.0.0.0", "::"):
            return text
    raise InputError(f"--relay-listen: {text!r} is not HOST:PORT with an address of this replica's own")
