"""The external program: run SUMO in the work directory, and print each road's mean delay."""

import subprocess
import sys
from statistics import mean
from xml.etree import ElementTree

sumo, seed = sys.argv[1:]
files = ["-n", "junction.net.xml", "-a", "scenario.xml", "--tripinfo-output", "trips.xml"]
subprocess.run(
    [sumo, *files, "--seed", seed, "--no-step-log", "--xml-validation", "never"], check=True
)
trips = [trip.attrib for trip in ElementTree.parse("trips.xml").iter("tripinfo")]
for road in ("main", "side"):
    delays = [
        float(trip["timeLoss"]) + float(trip["departDelay"])
        for trip in trips
        if trip["id"].startswith(road)
    ]
    print(f"{road}_delay =", mean(delays))
