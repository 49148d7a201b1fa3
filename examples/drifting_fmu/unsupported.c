/* An FMU must export every function of the standard. These return fmi2Error, which is 3. */
#define UNSUPPORTED(name) int fmi2##name(void) { return 3; }

UNSUPPORTED(SetDebugLogging) UNSUPPORTED(CancelStep) UNSUPPORTED(GetDirectionalDerivative)
UNSUPPORTED(GetInteger) UNSUPPORTED(GetBoolean) UNSUPPORTED(GetString)
UNSUPPORTED(SetInteger) UNSUPPORTED(SetBoolean) UNSUPPORTED(SetString)
UNSUPPORTED(GetFMUstate) UNSUPPORTED(SetFMUstate) UNSUPPORTED(FreeFMUstate)
UNSUPPORTED(SerializedFMUstateSize) UNSUPPORTED(SerializeFMUstate) UNSUPPORTED(DeSerializeFMUstate)
UNSUPPORTED(SetRealInputDerivatives) UNSUPPORTED(GetRealOutputDerivatives)
UNSUPPORTED(GetStatus) UNSUPPORTED(GetRealStatus) UNSUPPORTED(GetIntegerStatus)
UNSUPPORTED(GetBooleanStatus) UNSUPPORTED(GetStringStatus)
