"""Start the `priorfree` command. Nothing slow is imported until Ctrl-C is handled."""

import gc
import io
import os
import signal
import sys
import warnings


def main() -> None:
    received: list[int] = []

    def handle_signal(number: int, _: object) -> None:
        # Exiting through Python lets temporary files be removed.
        received.append(number)
        sys.exit(128 + number)

    for number in signal.Signals:
        # Windows has no SIGHUP, and lists console events on which `getsignal` raises.
        is_stop = number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
        if is_stop and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, handle_signal)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Thread start-up and garbage collection would take a sixth of a typical job's time, and
    # its matrix products are too small to gain from threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    # Beautiful Soup's optional CSS selectors are never used, and their import takes another eighth.
    sys.modules.setdefault("soupsieve", None)  # type: ignore[arg-type]
    warnings.filterwarnings("ignore", "The soupsieve package")
    try:
        from priorfree._cli import cli

        cli(prog_name="priorfree")
    except Exception:
        # A compiled module that is stopped while it loads raises ImportError instead.
        if not received:
            raise
        sys.exit(128 + received[0])
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
