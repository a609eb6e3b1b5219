package xevent

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xmltree"
)

// maxEdges bounds a graph, whose every waiter waits for every owner of its resource.
const maxEdges = 10_000

// Deadlock is a deadlock graph.
type Deadlock struct {
	Graph     *xmltree.Node
	Processes []Process
	Edges     []Edge
	// EdgesCut says that the graph has more edges than are listed.
	EdgesCut bool
	// Victims holds indexes into Processes. A deadlock within one parallel query can have none.
	Victims []int
	Objects []string
	// Parallel says that tasks of a parallel query wait for each other.
	Parallel bool
}

// Edge says that one process waits for a resource that another owns. Both are given by [Process.ID].
type Edge struct {
	Waiter     string `json:"waiter"`
	Owner      string `json:"owner"`
	ResourceID string `json:"resource_id,omitempty"`
	Resource   string `json:"resource"` // such as keylock or exchangeEvent
	Object     string `json:"object_name,omitempty"`
	Index      string `json:"index_name,omitempty"`
	WaiterMode string `json:"waiter_mode,omitempty"`
	OwnerMode  string `json:"owner_mode,omitempty"`
}

// DeadlockIn decodes the first graph inside an event or a document. Without one it has no processes.
func DeadlockIn(holder *xmltree.Node) Deadlock {
	d := Deadlock{Graph: holder.Find("deadlock"), Processes: []Process{}, Edges: []Edge{}}
	databases := d.readResources()
	positions := map[string]int{}
	for node := range d.Graph.Child("process-list").Children() {
		p := processOf(node)
		p.Database = cmp.Or(p.Database, databases[node.Attr("currentdb")])
		positions[p.ID], d.Processes = len(d.Processes), append(d.Processes, p)
	}
	victims := []string{d.Graph.Attr("victim")} // the form that a trace writes
	for victim := range d.Graph.Child("victim-list").Children() {
		victims = append(victims, victim.Attr("id"))
	}
	for _, id := range victims {
		if i, found := positions[id]; found && id != "" && !d.Processes[i].Victim {
			d.Processes[i].Victim, d.Victims = true, append(d.Victims, i)
		}
	}
	return d
}

var threePartName = regexp.MustCompile(`^(.+)\.[^.]+\.[^.]+$`)

// readResources also gives the names of databases by id, which older servers leave out of a process.
func (d *Deadlock) readResources() map[string]string {
	databases, listed := map[string]string{}, map[Edge]bool{}
	for resource := range d.Graph.Child("resource-list").Children() {
		// Under optimized locking the lock is on a transaction, and holds the row that it stands for.
		named := resource
		for underlying := range resource.Child("UnderlyingResource").Children() {
			named = underlying
		}
		edge := Edge{ResourceID: resource.Attr("id"), Resource: resource.Name, Object: named.Attr("objectname"), Index: named.Attr("indexname")}
		if edge.Object != "" {
			d.Objects = append(d.Objects, edge.Object)
		}
		if parts := threePartName.FindStringSubmatch(edge.Object); parts != nil {
			databases[named.Attr("dbid")] = parts[1]
		}
		d.Parallel = d.Parallel || strings.EqualFold(resource.Name, "exchangeEvent") || strings.EqualFold(resource.Name, "SyncPoint")
		d.addEdges(resource, edge, listed)
	}
	d.Objects = slices.Compact(slices.Sorted(slices.Values(d.Objects)))
	return databases
}

func (d *Deadlock) addEdges(resource *xmltree.Node, edge Edge, listed map[Edge]bool) {
	// An owner that is converting its lock is listed again, with the mode that it wants.
	var owners []*xmltree.Node
	owns := map[string]bool{}
	for owner := range resource.Child("owner-list").Children() {
		if id := owner.Attr("id"); !owns[id] {
			owns[id], owners = true, append(owners, owner)
		}
	}
	for waiter := range resource.Child("waiter-list").Children() {
		edge.Waiter, edge.WaiterMode = waiter.Attr("id"), cmp.Or(waiter.Attr("mode"), resource.Attr("WaitType"))
		for _, owner := range owners {
			edge.Owner, edge.OwnerMode = owner.Attr("id"), owner.Attr("mode")
			switch {
			case listed[edge], edge.Owner == edge.Waiter && len(owners) > 1:
			case len(d.Edges) == maxEdges:
				d.EdgesCut = true
				return
			default:
				listed[edge], d.Edges = true, append(d.Edges, edge)
			}
		}
	}
}
