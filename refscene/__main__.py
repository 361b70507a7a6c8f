from refscene.cli.main import main

main()
