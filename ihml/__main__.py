from ihml.cli import main

main()
