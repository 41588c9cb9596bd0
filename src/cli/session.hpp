// `opgauge session`: runs for another process, python/opgauge/_link.py. Each message is a line of
// JSON, on standard input or output.
//
// A request is {"arguments": ["test", ...], "folder": ...}, and its answer {"results": ...} or
// {"error": ...}. With "stepwise": true, {"run": ..., "names": [...]} comes first. Each
// {"position": N} is then answered with {"case": ...}, until {} asks for the results, which have
// no cases.
#pragma once

namespace opgauge {

// Until its input ends. Returns the exit status.
int serve_session();

}  // namespace opgauge
