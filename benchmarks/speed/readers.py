"""Each reader, from a file to an indexed KB, beside the library that would only parse that file."""

import json
from urllib.parse import quote

import pandas as pd
import pyoxigraph

import mlta
from benchmarks.speed import workload
from benchmarks.speed.timing import timed

SIZES = (1_000, 100_000)


def triples(frame):
    return frame.melt("Name", var_name="relation", value_name="object").rename(columns={"Name": "subject"})


def write_rdf(frame, path):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    lines = [f"<urn:x:{quote(name)}> {label} {json.dumps(name)} ." for name in frame["Name"]]
    lines += [f"<urn:x:{quote(s)}> <urn:x:/{quote(r)}> {json.dumps(o)} ." for s, r, o in triples(frame).to_numpy()]
    path.write_text("\n".join(lines) + "\n")


def write_freebase(frame, path):
    facts = triples(frame)
    subjects, objects = (
        f"www.freebase.com/m/0{side}" + pd.Series(pd.factorize(facts[side])[0]).astype(str)
        for side in ("subject", "object")
    )
    relations = "www.freebase.com/staff/person/" + facts["relation"].str.replace(" ", "_")
    pd.concat([subjects, relations, objects], axis=1).to_csv(path, sep="\t", header=False, index=False)


def parse_rdf(path):
    return sum(1 for _ in pyoxigraph.parse(path=path))


FORMATS = {
    "wide.csv": (lambda frame, path: frame.to_csv(path, index=False), pd.read_csv),
    "wide.csv.gz": (lambda frame, path: frame.to_csv(path, index=False), pd.read_csv),
    "wide.xlsx": (lambda frame, path: frame.to_excel(path, index=False), pd.read_excel),
    "wide.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "wide.json": (lambda frame, path: frame.to_json(path, orient="records"), pd.read_json),
    "triples.tsv": (lambda frame, path: triples(frame).to_csv(path, sep="\t", index=False), pd.read_table),
    "graph.nt": (write_rdf, parse_rdf),
    "graph.ttl": (write_rdf, parse_rdf),
    "freebase.txt": (write_freebase, pd.read_table),
}


def run(args, scratch):
    frames = [pd.DataFrame(workload.table(facts, seed=3)) for facts in (SIZES[0], *SIZES)]  # The first warms up.
    for name, (write, parse) in FORMATS.items():
        figures = []
        for number, frame in enumerate(frames):
            write(frame, path := scratch / f"{number}-{name}")
            seconds, kb = timed(mlta.KnowledgeBase.build, [path], scratch / f"{path.name}.kb")
            figures.append(f"{len(kb):,} facts in {seconds:.2f} s (parsing alone {timed(parse, path)[0]:.2f})")
        print(f"{name}: {'; '.join(figures[1:])}", flush=True)
