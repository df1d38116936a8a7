"""One module per command. Each imports its work inside the command, to keep --help quick."""
