"""The options that every scanning command shares, and how they become Settings."""

import inspect
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pdfvet.cli.log import show_log
from pdfvet.errors import SettingsError
from pdfvet.settings import Limits, Settings, parse_limit

_DETECTION, _LIMITS = "Detection", "Limits"


def _option(name: str, metavar: str | None, text: str, panel: str = _DETECTION, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False, **more)


def _default_limits() -> str:
    values = {limit.name: getattr(Limits(), limit.name) for limit in fields(Limits)}
    return ", ".join(f"`{name}={f'{value >> 20}MiB' if 'bytes' in name else value}`" for name, value in values.items())


System = Annotated[str | None, _option("--system", "NAME", "Use this shipped system in place of the default one.")]
Model = Annotated[Path | None, _option("--model", "DIR", "Use this model folder in place of a shipped system.")]
ModelOnly = Annotated[bool, _option("--model-only", None, "Give the model's own answer, without the checks.")]
Password = Annotated[list[str] | None, _option("--password", "TEXT", "Try this on locked files. May be repeated.")]
Ignore = Annotated[list[str] | None, _option("--ignore", "ID", "Switch this finding off. May be repeated.")]
Reject = Annotated[
    list[str] | None,
    _option("--reject", "ID", "Flag a file with this finding or group, such as `script`. May be repeated."),
]
Rules = Annotated[list[Path] | None, _option("--rules", "PATH", "Run these YARA rules too. May be repeated.")]
Block = Annotated[
    list[Path] | None,
    _option("--block-feed", "FILE", "Block the domains, addresses, numbers and hashes in this file. May be repeated."),
]
Config = Annotated[Path | None, _option("--config", "FILE", "Read settings from a TOML file.", envvar="PDFVET_CONFIG")]
Timeout = Annotated[float | None, _option("--timeout", "SECONDS", "The CPU time for one PDF.", _LIMITS)]
Limit = Annotated[
    list[str] | None,
    _option("--limit", "NAME=VALUE", f"Change a limit. May be repeated. The defaults: {_default_limits()}.", _LIMITS),
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Say what is being done, on standard error.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="The most worker processes.", show_default="all cores"),
]


def build_settings(
    *,
    system: System = None,
    model: Model = None,
    model_only: ModelOnly = False,
    password: Password = None,
    ignore: Ignore = None,
    reject: Reject = None,
    rules: Rules = None,
    block_feed: Block = None,
    config: Config = None,
    timeout: Timeout = None,
    limit: Limit = None,
) -> Settings:
    """Options replace the single values of a settings file, and add to its lists."""
    settings = Settings.load(config) if config else Settings()
    if system is not None or model is not None:
        settings = replace(settings, system=system, model=model)
    limits: dict[str, Any] = dict(map(_parse_limit, limit or ()))
    if timeout is not None:
        limits["seconds"] = timeout
    return replace(
        settings,
        model_only=settings.model_only or model_only,
        passwords=(*settings.passwords, *(password or ())),
        ignore=(*settings.ignore, *(ignore or ())),
        reject=(*settings.reject, *(reject or ())),
        rules=(*settings.rules, *(rules or ())),
        block_feeds=(*settings.block_feeds, *(block_feed or ())),
        limits=replace(settings.limits, **limits),
    )


def with_settings(*, without: tuple[str, ...] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command `--verbose`, and the options of `build_settings` in place of its parameter `settings`.

    A command that must read the settings again takes `read_settings` instead: `build_settings` with those options.
    """
    shared = {name: each for name, each in inspect.signature(build_settings).parameters.items() if name not in without}
    verbose = inspect.Parameter("verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Verbose)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = dict(inspect.signature(command).parameters)
        reads_itself = own.pop("read_settings", None) is not None
        own.pop("settings", None)

        def with_options(**values: Any) -> None:
            if values.pop("verbose"):
                show_log(verbose=True)
            read = partial(build_settings, **{name: values.pop(name) for name in shared})
            command(**({"read_settings": read} if reads_itself else {"settings": read()}), **values)

        parameters = [*own.values(), *shared.values(), verbose]
        with_options.__doc__ = command.__doc__
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def _parse_limit(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    name, names = name.strip().lower().replace("-", "_"), [limit.name for limit in fields(Limits)]
    if name not in names:
        raise SettingsError(f"there is no limit {name!r}; the limits are {', '.join(names)}")
    return name, parse_limit(name, value)
