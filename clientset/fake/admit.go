package fake

import "github.com/kubeskiff/skiff/controller/webhook"

// Admit makes the server call hooks from now on, in process, where a real server
// would call them: for writes in every version of their kinds, and to convert
// objects. [Server.Add] and the garbage collector pass them by.
//
// An admission hook may call the server. It sees the user "admin", or whoever the
// client impersonates.
func (s *Server) Admit(hooks *webhook.Hooks) { s.registry.Admit(hooks) }
