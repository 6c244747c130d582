"""The entry point of the command."""

import signal


def run() -> None:
    # While the command line loads there is nothing to clean up, so Ctrl-C may end it at once.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from roclake.cli.main import main

    main()


if __name__ == "__main__":
    run()
