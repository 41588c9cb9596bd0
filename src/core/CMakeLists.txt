opgauge_library(core DEPENDS fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
