import argparse


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command")
    parser.add_argument("recipe")
    parser.add_argument("--data", action="append")
    parser.add_argument("--output-dir")
    args, flags = parser.parse_known_args()
    from mlta.hardware import keep_freed_memory
    from mlta.training.train import train

    keep_freed_memory()
    train(args.recipe, args.output_dir, args.data, flags)
