// What only C++ has: temporaries in arguments, inline functions, templates, lambdas and exceptions.
#include <stdexcept>
#include <string>
#include <weft/trace.h>

inline void in_inline_function(int n) {
    WEFT_SCOPE("cxx", __func__, WEFT_STR("text", (std::string(40, 'x') + std::to_string(n)).c_str()));
}

template <typename Number> void in_template(Number value) {
    WEFT_COUNTER("cxx", "template", value);
}

int main() {
    in_inline_function(1);
    in_inline_function(2);
    in_template(1.5);
    in_template(2U);
    try {
        WEFT_SCOPE("cxx", "throws", WEFT_INT("n", [] { return 3; }()));
        throw std::runtime_error("unwinds the scope");
    } catch (const std::runtime_error &error) {
        WEFT_INSTANT("cxx", "caught", WEFT_STR("what", error.what()));
    }
    try {
        WEFT_SCOPE("cxx", "never", WEFT_LAZY([](weft_args *, void *) { throw 4; }, nullptr));
    } catch (int thrown) {
        WEFT_INSTANT("cxx", "callback threw", WEFT_INT("n", thrown));
    }
}
