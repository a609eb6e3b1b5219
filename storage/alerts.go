package storage

// Alerts is the part of a [Store] that keeps alerts' state.
type Alerts any
