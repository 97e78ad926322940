from tfc.cli import main

main(prog_name="tfc")
