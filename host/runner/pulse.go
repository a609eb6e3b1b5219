package runner

import "time"

// Pulse is how a job's streams last did, as far as the runner remembers.
type Pulse struct {
	LastRun, LastSuccess time.Time
	Failing              bool
	// Behind is the oldest last run of the streams that are running again now. It is zero for one that has not run yet.
	Behind *time.Time
}

// Pulse asks nothing of the store.
func (r *Runner) Pulse(job *Job) (p Pulse) {
	for _, s := range r.streamsOf(job.Server, job.Name) {
		last := s.latest()
		p.Failing = p.Failing || last.Failed
		if last.At.After(p.LastRun) {
			p.LastRun = last.At
		}
		if last.LastSuccess.After(p.LastSuccess) {
			p.LastSuccess = last.LastSuccess
		}
		if s.Database != "" && len(s.claimed) > 0 && (p.Behind == nil || last.At.Before(*p.Behind)) {
			p.Behind = &last.At
		}
	}
	return p
}
