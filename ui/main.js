// The page that `weft view` serves. saved/main.js starts the saved one.
import { startPage } from "./page.js";
import { serverSource } from "./sources/server.js";

void startPage(serverSource);
