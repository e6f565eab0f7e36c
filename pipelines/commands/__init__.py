"""The subcommands of `beam-events`. Only one that runs a pipeline may import Beam."""
