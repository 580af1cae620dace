// Package sandbox decides what a process may do: how long it and its
// descendants live ([Start]), which variables it gets ([Env]), where it works
// ([Roots]) and what it may write ([Mode], [Confinement]).
//
// # What escapes a tree
//
// On Linux a keeper process adopts every orphan below it, so whichever of the
// starter, the child or a descendant dies, the rest is found and killed. Work
// handed to a service outside the tree (systemd, cron, Docker) escapes, and so
// does a process that became another user. If the keeper itself is killed, the
// child dies with it and the starter kills what is left of the keeper's session
// and all below that. A process that has both left the session and lost its
// parent then escapes, unless an outer keeper adopts it.
//
// On macOS orphans go to launchd, so the keeper notes its descendants once a
// second and kills those and its session. A process that leaves the session and
// loses its parent between two looks escapes.
//
// On Windows there is no keeper: the child joins a kill-on-close Job Object
// before it runs. Work handed to a service (WMI, the Task Scheduler) escapes.
package sandbox
