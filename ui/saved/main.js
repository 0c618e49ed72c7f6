// The page that `weft view --save` writes.
import { startPage } from "../page.js";
import { savedSource } from "./source.js";

void startPage(savedSource);
