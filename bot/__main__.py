"""`python -m bot` is `oshaberi`, for launchers such as `torchrun -m bot`."""

from bot.cli import main

main()
