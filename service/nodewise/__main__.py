from nodewise.cli import main

main()
