package service

// Watches reports whether this host is the one that collects from a server now.
func (h *Host) Watches(server string) bool { return h.Config().HasServer(server) == nil }
