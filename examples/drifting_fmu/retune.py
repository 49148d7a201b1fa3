"""Retune a PI controller as its plant drifts, stepping an FMU with FMPy.

Needs the `examples` extra and a C compiler.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import fmpy
import numpy as np

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller

EXAMPLE_DIRECTORY = Path(__file__).parent
STEP_SIZE, STEP_COUNT, MAX_OVERSHOOT = 0.25, 160, 0.05
PLANT_PARAMETERS = np.linspace([1.0, 1.0], [1.8, 2.5], 8)  # The heater's gain and the sensor's lag.
SPACE = dmo.Space(
    [0.05, 0.01],
    [4.0, 1.0],
    variables=["proportional", "integral"],
    objectives=["error", "effort"],
    inequalities=["overshoot"],
)


def simulate_step_response(fmu, references, gains, plant):
    """Close the loop around the FMU for a unit step in the set-point. Return f and g."""
    fmu.reset()
    fmu.setupExperiment(startTime=0.0)
    fmu.enterInitializationMode()
    fmu.setReal([references["gain"], references["lag"]], list(plant))
    fmu.exitInitializationMode()
    errors, powers, error_integral = [], [0.0], 0.0
    for step in range(STEP_COUNT):
        errors.append(1 - fmu.getReal([references["reading"]])[0])
        error_integral += STEP_SIZE * errors[-1]
        powers.append(gains[0] * errors[-1] + gains[1] * error_integral)
        fmu.setReal([references["power"]], powers[-1:])
        fmu.doStep(step * STEP_SIZE, STEP_SIZE)
    f = [STEP_SIZE * np.abs(errors).sum(), np.abs(np.diff(powers)).sum()]
    return f, [-min(errors) - MAX_OVERSHOOT]


def build_fmu(directory):
    """Compile the plant into an unpacked FMU. For one of your own, use `fmpy.extract`."""
    library = Path(directory, "binaries", fmpy.platform, f"heater{fmpy.sharedLibraryExtension}")
    library.parent.mkdir(parents=True)
    headers = Path(fmpy.__file__).with_name("c-code")
    flags = ["-shared", "-fPIC", "-I", headers, "-o", library]
    subprocess.run(["cc", *flags, *EXAMPLE_DIRECTORY.glob("*.c")], check=True)
    shutil.copy(EXAMPLE_DIRECTORY / "modelDescription.xml", directory)
    return directory


def main():
    with tempfile.TemporaryDirectory() as directory:
        description = fmpy.read_model_description(build_fmu(directory))
        references = {v.name: v.valueReference for v in description.modelVariables}
        fmu = fmpy.instantiate_fmu(directory, description, "CoSimulation")

        def simulate(candidate):
            return simulate_step_response(fmu, references, candidate.x, candidate.context)

        with Controller(dmo.start(SPACE, population=20, seed=1), simulate) as controller:
            chosen = [
                controller.step(context=plant, budget=80, prices=[1, 0.5]).point
                for plant in PLANT_PARAMETERS
            ]
        retuned = [(point.f[0], point.g[0] + MAX_OVERSHOOT) for point in chosen]
        fixed_outputs = [
            simulate_step_response(fmu, references, chosen[0].x, plant)
            for plant in PLANT_PARAMETERS
        ]
        fmu.terminate()
        fmu.freeInstance()

    results = np.array([retuned, [(f[0], g[0] + MAX_OVERSHOOT) for f, g in fixed_outputs]])
    for name, (errors, overshoots) in zip(("retuned", "tuned once"), results.mT, strict=True):
        print(f"{name:11} mean error {errors.mean():.2f}; worst overshoot {overshoots.max():.1%}")
    return results


if __name__ == "__main__":
    main()
