/* The category and the names of the flows between spans. The model writes them, and the analyses read them.
 */
#ifndef STORE_SPAN_FLOWS_H
#define STORE_SPAN_FLOWS_H

#define SPAN_FLOW_CATEGORY "span"
#define SPAN_FLOW_CHILD "child"             /* From a parent to a child that it may have waited for. */
#define SPAN_FLOW_DETACHED "detached child" /* To one that it did not wait for. */
#define SPAN_FLOW_LINK "link"               /* From the span that a link names, to the span that has it. */

#endif
