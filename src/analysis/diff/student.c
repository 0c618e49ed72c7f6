/* Student's t distribution, from the finite series that it has for whole degrees of freedom. */
#include <math.h>

#include "analysis/diff/change.h"

/* The probability that |t| is below sqrt(freedom) * tan(angle). */
static double probability_within(double angle, unsigned freedom) {
    const double cosine = cos(angle);
    const bool odd = freedom % 2;
    double term = odd ? cosine : 1;
    double sum = 0;
    for (unsigned power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
}

double student_quantile(double tail, unsigned freedom) {
    double low = 0;
    double high = M_PI_2;
    for (int step = 0; step < 50; step++) {
        const double middle = (low + high) / 2;
        if (probability_within(middle, freedom) < 1 - 2 * tail)
            low = middle;
        else
            high = middle;
    }
    return sqrt(freedom) * tan(low);
}
