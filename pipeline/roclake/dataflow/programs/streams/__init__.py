"""Works out the order that streams, events, waits and HIP graphs impose on a program's work."""
