"""One module per subcommand of `oddl`, each with a `main`."""
