"""Peak memory must not grow with the number of questions, nor with the number of epochs."""

from benchmarks.speed import workload
from benchmarks.speed.timing import python, target


def run(args, scratch):
    rows = workload.table(10_000, seed=5)
    table, asked = workload.write_csv(scratch / "staff.csv", rows), workload.questions(rows, 5000, seed=5)
    kb = scratch / "kb"
    python("-m", "mlta", "index", table, "--out", kb)
    peaks = []
    for copies in (1, 8):
        (scratch / "asked.txt").write_text("".join(f"{row['question']}\n" for row in asked) * copies)
        ask = ["ask", "--kb", kb, "--model", "simplequestions", "--questions", scratch / "asked.txt", "--json"]
        peaks.append(python("-m", "mlta", *ask)[1])
    print("mlta ask: {:,.0f} MB for 5,000 questions, {:,.0f} MB for 40,000".format(*peaks))
    target("memory for 8 times the questions", peaks[1] / peaks[0], at_most=1.1)

    data = workload.write_training(scratch / "questions.csv", asked[:1000])
    train = [
        "-m",
        "mlta",
        "train",
        "mlta",
        "--kb",
        kb,
        "--data",
        data,
        "--disable_tqdm",
        "true",
        "--eval_strategy",
        "no",
    ]
    peaks = [python(*train, "--num_train_epochs", own, "--output-dir", scratch / str(own))[1] for own in (2, 8)]
    print("mlta train mlta: {:,.0f} MB for 2 epochs, {:,.0f} MB for 8".format(*peaks))
    target("memory for 4 times the epochs", peaks[1] / peaks[0], at_most=1.1)
