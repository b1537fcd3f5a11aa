/* Turns a table row's list of types into parameters, the matching arguments, or members. */
#ifndef CUDASIM_SIGNATURE_H
#define CUDASIM_SIGNATURE_H

/* Applies `f` to each type and a name for it, with `between()` between them. */
#define SIM_EACH(f, between, ...)                                                                  \
    SIM_PICK(__VA_ARGS__, SIM_12, SIM_11, SIM_10, SIM_9, SIM_8, SIM_7, SIM_6, SIM_5, SIM_4, SIM_3, \
             SIM_2, SIM_1, )                                                                       \
    (f, between, __VA_ARGS__)
#define SIM_PICK(t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, chosen, ...) chosen
#define SIM_1(f, between, t) f(t, a1)
#define SIM_2(f, between, t, ...) f(t, a2) between() SIM_1(f, between, __VA_ARGS__)
#define SIM_3(f, between, t, ...) f(t, a3) between() SIM_2(f, between, __VA_ARGS__)
#define SIM_4(f, between, t, ...) f(t, a4) between() SIM_3(f, between, __VA_ARGS__)
#define SIM_5(f, between, t, ...) f(t, a5) between() SIM_4(f, between, __VA_ARGS__)
#define SIM_6(f, between, t, ...) f(t, a6) between() SIM_5(f, between, __VA_ARGS__)
#define SIM_7(f, between, t, ...) f(t, a7) between() SIM_6(f, between, __VA_ARGS__)
#define SIM_8(f, between, t, ...) f(t, a8) between() SIM_7(f, between, __VA_ARGS__)
#define SIM_9(f, between, t, ...) f(t, a9) between() SIM_8(f, between, __VA_ARGS__)
#define SIM_10(f, between, t, ...) f(t, a10) between() SIM_9(f, between, __VA_ARGS__)
#define SIM_11(f, between, t, ...) f(t, a11) between() SIM_10(f, between, __VA_ARGS__)
#define SIM_12(f, between, t, ...) f(t, a12) between() SIM_11(f, between, __VA_ARGS__)
#define SIM_COMMA() ,
#define SIM_NOTHING()

/* Keeps `text` unless the type is `void`: only then does the paste form a macro, whose comma
 * shifts the arguments. */
#define SIM_UNLESS_VOID(type, text) SIM_CHOOSE(SIM_VOID_##type(), , text, )
#define SIM_VOID_void() ,
#define SIM_CHOOSE(...) SIM_THIRD(__VA_ARGS__)
#define SIM_THIRD(first, second, third, ...) third

#define SIM_PARAMETER(type, name) type SIM_UNLESS_VOID(type, name)
#define SIM_MEMBER(type, name) SIM_UNLESS_VOID(type, type name;)

#define PARAMETERS(...) SIM_EACH(SIM_PARAMETER, SIM_COMMA, __VA_ARGS__)
#define ARGUMENTS(...) SIM_EACH(SIM_UNLESS_VOID, SIM_COMMA, __VA_ARGS__)
#define MEMBERS(...) SIM_EACH(SIM_MEMBER, SIM_NOTHING, __VA_ARGS__)

#endif
