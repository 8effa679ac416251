package cache

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/listwatch"
)

// past recognises the states of objects that the client knows to have left the
// selection since. Each record lasts until the watch is known to have passed it.
type past struct {
	gaps       map[scope][]gap
	departures map[types.NamespacedName][]*departure
	added      int // records since limitPast last looked
	kept       int // records that it left
}

// A gap is the versions between a state's newest object and the state itself.
// Whatever the watch brings from in between is gone by the end.
type gap struct {
	after, before string // with no after, the gap has no start
	serial        uint64
}

func (g gap) contains(version string) bool {
	order, ok := listwatch.Compare(version, g.before)
	return ok && order < 0 && !reached(g.after, version)
}

// A departure is an object that has left the selection for good, at a version
// that the reply did not give.
type departure struct {
	uid    types.UID // empty if that is unknown too
	seen   bool      // the watch has brought the object, so any other with its name is newer
	by     string    // a version by which it had left, once one is known
	serial uint64
}

// age is how a state of an object stands to the client's writes.
type age int

const (
	newer age = iota
	unclear
	older
)

func (d *departure) ageOf(id codec.Identity) age {
	switch {
	case reached(id.Version, d.by):
		return newer
	case id.UID == d.uid:
		return older
	case d.seen:
		return newer
	}
	return unclear
}

func (p *past) empty() bool { return len(p.gaps) == 0 && len(p.departures) == 0 }

func (p *past) ageOf(id codec.Identity) age {
	for _, s := range [...]scope{id.Key(), {Namespace: id.Namespace}, {}} {
		if slices.ContainsFunc(p.gaps[s], func(g gap) bool { return g.contains(id.Version) }) {
			return older
		}
	}
	result := newer
	for _, d := range p.departures[id.Key()] {
		result = max(result, d.ageOf(id))
	}
	return result
}

// learn records a state that follows the first serial writes.
func (p *past) learn(s state, serial uint64) {
	if s.objects > 0 && s.scope.Name != "" {
		return // nothing else can have had the name in between
	}
	if p.gaps == nil {
		p.gaps = map[scope][]gap{}
	}
	latest := gap{after: s.newest, before: s.version, serial: serial}
	gaps := p.gaps[s.scope]
	if n := len(gaps); n > 0 && gaps[n-1].after == latest.after && reached(latest.before, gaps[n-1].before) {
		gaps = gaps[:n-1]
	} else {
		p.added++
	}
	p.gaps[s.scope] = append(gaps, latest)
}

func (p *past) add(key types.NamespacedName, d *departure) {
	if p.departures == nil {
		p.departures = map[types.NamespacedName][]*departure{}
	}
	p.departures[key] = append(p.departures[key], d)
	p.added++
}

func (p *past) drop(key types.NamespacedName, spent func(*departure) bool) {
	if rest := slices.DeleteFunc(p.departures[key], spent); len(rest) > 0 {
		p.departures[key] = rest
	} else {
		delete(p.departures, key)
	}
}

// see notes an event. A final one is the last that its object can have.
func (p *past) see(id codec.Identity, final bool) {
	p.drop(id.Key(), func(d *departure) bool {
		if d.uid == id.UID {
			d.seen = true
			return final
		}
		return d.seen
	})
}

// date notes a version that the server gave after the first serial writes.
func (p *past) date(version string, serial uint64) {
	for departures := range maps.Values(p.departures) {
		for _, d := range departures {
			if d.by == "" && d.serial <= serial {
				d.by = version
			}
		}
	}
}

// sweep forgets what a feed has passed, by version or by a list that followed the
// first serial writes. It counts the records left, and the departures among them
// that have no version.
func (p *past) sweep(version string, serial uint64) (kept, undated int) {
	for s, gaps := range p.gaps {
		p.gaps[s] = slices.DeleteFunc(gaps, func(g gap) bool { return g.serial <= serial || reached(version, g.before) })
		kept += len(p.gaps[s])
	}
	maps.DeleteFunc(p.gaps, func(_ scope, gaps []gap) bool { return len(gaps) == 0 })
	for key := range p.departures {
		p.drop(key, func(d *departure) bool { return d.serial <= serial || reached(version, d.by) })
		for _, d := range p.departures[key] {
			kept++
			if d.by == "" {
				undated++
			}
		}
	}
	if p.empty() {
		*p = past{} // a map never shrinks
	}
	return kept, undated
}

// recentDeletes holds the UIDs of the latest delete events, since a watch is often
// quicker than the reply. A miss costs at most a question.
type recentDeletes struct {
	seed maphash.Seed
	uids []types.UID
}

func (r *recentDeletes) slot(uid types.UID) *types.UID {
	if r.uids == nil {
		r.seed, r.uids = maphash.MakeSeed(), make([]types.UID, 64)
	}
	return &r.uids[maphash.String(r.seed, string(uid))%uint64(len(r.uids))]
}

// depart records that a write took its object out of the selection for good.
func (f *feed) depart(g *goal, uid types.UID) *departure {
	cached, _ := f.cache.Store.Latest(g.Key)
	deleted := uid != "" && *f.recentDeletes.slot(uid) == uid
	d := &departure{uid: uid, seen: deleted || uid != "" && cached.UID == uid, serial: g.serial}
	if !deleted || f.cache.Config.revocable() {
		f.past.add(g.Key, d)
	}
	return d
}

var errLongPast = errors.New("the watch has not passed many of the client's writes")

// limitPast keeps records from piling up: those that a quiet watch does not pass,
// and those that no watch can pass until they have a version.
func (f *feed) limitPast() {
	const sweepAfter, maxKept = 1024, 50_000
	if f.past.added < max(sweepAfter, f.past.kept) {
		return
	}
	kept, undated := f.past.sweep(f.version, f.covered)
	f.past.added, f.past.kept = 0, kept
	if kept > maxKept {
		f.relist(errLongPast)
	} else if undated > 0 {
		go f.dateDepartures(f.cache.writes)
	}
}

// questionTimeout limits a question that no wait watches over.
const questionTimeout = 10 * time.Second

func (f *feed) dateDepartures(serial uint64) {
	ctx, cancel := context.WithTimeout(f.cache.life, questionTimeout)
	defer cancel()
	version, _ := listwatch.LatestVersion(ctx, f.endpoint, f.cache.Config.FieldSelector) // the next sweep tries again
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	f.past.date(version, serial)
}

// isPast reports whether a state that is new to the store must be kept from readers.
// The caller holds the lock, which a question to the server gives up meanwhile. If
// that fails, the list-watch starts again.
func (f *feed) isPast(id codec.Identity) bool {
	for !f.past.empty() && f.mirroring.Err() == nil {
		if _, shown := f.cache.Store.Latest(id.Key()); shown {
			break // so no reader has been promised that it is gone
		}
		if age := f.past.ageOf(id); age != unclear {
			return age == older
		}
		if err := f.clarify(id); err != nil {
			f.restart(err)
		}
	}
	return false
}

// clarify asks whether an object came after one of its name that departed unseen.
// It did if it still exists. Otherwise it has departed too.
func (f *feed) clarify(id codec.Identity) error {
	key, serial := id.Key(), f.cache.writes
	ctx, cancel := context.WithTimeout(f.cache.life, questionTimeout)
	defer cancel()
	var found types.UID
	f.cache.mu.Unlock()
	s, err := f.survey(ctx, key, func(object codec.Identity) { found = object.UID })
	f.cache.mu.Lock()
	switch {
	case err != nil:
		return err
	case found == id.UID:
		f.past.drop(key, func(d *departure) bool { return d.serial <= serial })
	case found != "":
		f.past.add(key, &departure{uid: id.UID, seen: true, by: s.version, serial: serial})
	case reached(id.Version, s.version):
		return errUnordered
	default:
		f.past.learn(s, serial)
	}
	return nil
}
