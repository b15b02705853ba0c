from oddl.cli import main

main()
