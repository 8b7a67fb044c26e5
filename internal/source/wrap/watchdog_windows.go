package wrap

// watchdog has nothing to do here: a server's job object ends with the wrapper.
type watchdog struct{}

func startWatchdog() *watchdog { return &watchdog{} }

func (*watchdog) mark(env []string) []string { return env }
func (*watchdog) watch(int)                  {}
func (*watchdog) forget()                    {}
func (*watchdog) stop()                      {}
