"""Reproject a publication's messages on Spark, one `project` for each partition.

    spark-submit scripts/reproject_spark.py PUBLICATION OUTPUT

OUTPUT is a new folder of gzipped rows. Each is a local path, or a URL that
Spark can reach. See docs/scale.md.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys

from pyspark.sql import SparkSession

GZIP = "org.apache.hadoop.io.compress.GzipCodec"


def location(path):
    """Make a local path absolute, so that literal covers the working folder too."""
    return path.rstrip("/") if "://" in path else os.path.abspath(path)


def literal(path):
    """Keep Hadoop from taking a path for a pattern."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)


def messages_table(spark, publication):
    """Return the manifest's entry, since the folder may also hold stale shards."""
    text = spark.read.text(literal(publication + "/manifest.json"), wholetext=True)
    for table in json.loads(text.first().value)["tables"]:
        if table["name"] == "messages":
            return table
    sys.exit(f"reproject_spark: {publication} has no messages table")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("publication", type=location)
    parser.add_argument("output", type=location)
    parser.add_argument("--project", default=shutil.which("project"), help="the path of project on every worker; default: as here")
    args = parser.parse_args()
    if not args.project:
        parser.error("project is not on PATH; give --project")

    spark = SparkSession.builder.appName("guildpipe reproject").getOrCreate()
    table = messages_table(spark, args.publication)
    shards = table.get("files") or ([table["file"]] if table.get("file") else [])
    lines = spark.sparkContext.emptyRDD()
    if shards:
        paths = [literal(f"{args.publication}/{shard}") for shard in shards]
        lines = spark.read.text(paths).rdd.map(lambda row: row.value)

    # Spark already runs a task on each core. Without checkCode, a project that
    # failed would only leave rows out.
    command = shlex.quote(os.path.abspath(args.project))
    rows = lines.pipe(command, env={"GOMAXPROCS": "1"}, checkCode=True)
    rows.saveAsTextFile(args.output, GZIP)

    written = spark.read.text(literal(args.output)).count()
    if written != table["rows"]:
        sys.exit(f"reproject_spark: wrote {written} rows, but the manifest lists {table['rows']}; get the publication again")


if __name__ == "__main__":
    main()
