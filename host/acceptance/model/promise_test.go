package model_test

import "time"

// promise is what one stream is owed, in the words of the manual. It uses none of the code under test.
type promise struct {
	shape
	// newest is the furthest that a mark may be: the newest stamp seen, and no later than the last horizon.
	newest place
	// number is the highest number that the last run returned. From there on, a row's stamp does not matter.
	number point
	// Rows at or below the seal are not promised, unless their twin is past sealTwin.
	seal, sealTwin point
	// turnedAt is the mark as it stood when it turned to UTC.
	turnedAt point
	// owed rows were missed because the clock went back, and are the next run's to store.
	owed map[int64]bool

	lastRun               time.Time // by the host's clock
	inUTC, mustBeInUTC    bool
	rewound, idsRestarted bool
}

func newPromise(s shape) *promise {
	return &promise{shape: s, newest: nowhere, number: null, seal: null, sealTwin: null}
}

// hostHorizon is the latest that a clock anywhere can show.
func hostHorizon(now time.Time) place {
	return place{1 << 62, point(now.Add(14 * hour).UnixMicro()), point(now.UnixMicro())}
}

// past reports whether any stamp that the shape goes by is beyond a limit.
func (s shape) past(r row, limit place) bool {
	return r.at[s.column()] > limit[s.column()] || s.hasTwin() && r.at[utc] > limit[utc]
}

func (p *promise) see(r row, horizon place) {
	for on, at := range r.at {
		if at <= horizon[on] {
			p.newest[on] = max(p.newest[on], at)
		}
	}
}

// adopt takes the rows that something else put in the table as collected, with all before them.
func (p *promise) adopt(foreign, all []row, unmarked bool, now time.Time) {
	if p.rewound || !unmarked && p.Scope != secondWriter {
		return
	}
	highest, latest := null, null
	for _, r := range foreign {
		if p.past(r, hostHorizon(now)) {
			continue
		}
		p.see(r, hostHorizon(now))
		if highest, latest = max(highest, r.at[id]), max(latest, r.at[local]); r.at[p.key()] == null {
			p.seal = max(p.seal, r.at[p.column()])
		}
		p.mustBeInUTC = p.mustBeInUTC || unmarked && p.hasTwin() && r.at[utc] != null
	}
	for _, r := range all {
		if p.hasTwin() && r.at[local] <= latest { // where the newest row has no twin, an earlier one's stands in
			p.see(r, hostHorizon(now))
		}
	}
	if p.number == null && p.Mark == numericTwin && unmarked {
		p.number = highest
	}
}

// limitHistory is first_run.
func (p *promise) limitHistory(clock place) {
	p.seal, p.sealTwin = max(p.seal, clock[p.column()]-span(firstRun)), clock[utc]-span(firstRun)
}

// useFrame notes which clock the mark is on.
func (p *promise) useFrame(on axis, mark point) {
	if p.hasTwin() && on == utc && !p.inUTC {
		p.inUTC, p.mustBeInUTC, p.turnedAt, p.sealTwin = true, true, mark, max(p.sealTwin, p.newest[utc])
	}
}

func (p *promise) sealed(r row) bool {
	column := r.at[p.column()]
	return column != null && column <= p.seal && (!p.inUTC || r.at[utc] <= p.sealTwin)
}

// covers reports whether a run must leave a row stored.
func (p *promise) covers(r row, on axis) bool {
	inTime := r.at[on] == null || p.newest[on] == null || r.at[on] >= p.newest[on]-p.overlap()
	byNumber := p.number != null && r.at[id] >= p.number
	return (inTime || byNumber || p.owed[r.serial]) && !p.sealed(r)
}

// run is what the model saw of a run that committed.
type run struct {
	asked             window
	visible, returned []row
	// The horizon is the earlier of the host's and the source's.
	sourceClock, horizon place
	hostClock            time.Time
}

func (r *run) highestID() point {
	highest := null
	for _, returned := range r.returned {
		highest = max(highest, returned.at[id])
	}
	return highest
}

// advance moves on past a run, and reports whether it showed that an id column had started again.
func (p *promise) advance(r *run, promised []row) (restarted bool) {
	on := r.asked.axis
	p.owed = map[int64]bool{}
	if on != id && r.asked.mark > r.horizon[on] {
		sinceLastRun := interval
		if !p.lastRun.IsZero() {
			sinceLastRun = max(interval, r.hostClock.Sub(p.lastRun))
		}
		for _, v := range r.visible {
			p.owed[v.serial] = v.at[on] >= r.sourceClock[on]-span(sinceLastRun) && (!p.hasTwin() || v.at[utc] >= r.sourceClock[utc]-span(sinceLastRun))
		}
	}
	for _, v := range r.returned {
		p.see(v, r.horizon)
	}
	for on := range p.newest {
		p.newest[on] = min(p.newest[on], r.horizon[on])
	}
	for _, v := range promised {
		p.mustBeInUTC = p.mustBeInUTC || p.hasTwin() && v.at[utc] != null && v.at[utc] <= r.horizon[utc]
	}
	if p.Mark == numericTwin {
		if highest := r.highestID(); highest >= r.asked.sinceID {
			p.number = highest
		} else {
			p.number = null + 1 // every number
		}
	}
	p.lastRun, p.rewound = r.hostClock, false
	if restarted = on == id && r.asked.mark > null+1 && r.highestID() < r.asked.mark; restarted {
		p.newest[id], p.seal, p.idsRestarted = null, null, true
	}
	return restarted
}

// purge seals a purged row, unless it is past the limit.
func (p *promise) purge(r row, limit place) {
	if !p.past(r, limit) && r.at[p.column()] != null {
		if p.seal = max(p.seal, r.at[p.column()]); p.inUTC {
			p.sealTwin = max(p.sealTwin, limit[utc], p.newest[utc])
		}
	}
}
