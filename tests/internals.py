"""Accessors for the kernel's private state, so that other tests do not depend on its fields."""


def get_scene(state):
    return state.kernel.environment.scene


def get_detector_memo(state):
    return state.kernel.detection.memo
