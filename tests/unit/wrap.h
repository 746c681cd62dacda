/* Stands between our code and a call that the linker's --wrap names. The call
 * gives `failure` whenever the test's own fails(error) says so. */
#ifndef WRAP_H
#define WRAP_H

#define WRAP(type, name, parameters, arguments, error, failure)                \
  type __real_##name parameters;                                               \
  type __wrap_##name parameters;                                               \
  type __wrap_##name parameters {                                              \
    return fails(error) ? (failure) : __real_##name arguments;                 \
  }

#endif
