package storage

// Leases is the part of a [Store] by which hosts divide the servers.
type Leases any
